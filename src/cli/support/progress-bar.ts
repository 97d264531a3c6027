import { SingleBar } from 'cli-progress';

/** A bar on standard error. It draws nothing unless that is a terminal. */
export function progressBar(format: string): SingleBar {
  return new SingleBar({
    stream: process.stderr,
    format,
    barCompleteChar: '█',
    barIncompleteChar: '░',
    clearOnComplete: true,
    // Otherwise the bar turns wrapping off, and a killed process would leave it so.
    linewrap: true,
  });
}
