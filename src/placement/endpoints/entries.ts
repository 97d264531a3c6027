import { tooLarge } from '../../model/errors.js';

/** A string cannot be much longer than twice this. */
const LONGEST_LIST = 2 ** 28;

/** The entries of a long answer, each already in JSON. Placement's API has no pages. */
export class Entries {
  private readonly texts: string[] = [];
  private length = 0;

  add(text: string): void {
    this.texts.push(text);
    if ((this.length += text.length) > LONGEST_LIST)
      throw tooLarge(
        '',
        `the answer would be over ${LONGEST_LIST / 2 ** 20} MiB; billet's own API has it in pages`,
      );
  }

  join(): string {
    return this.texts.join();
  }
}
