import { BilletError, type ErrorBody } from '../../../model/errors.js';

/** What `billet check --json` prints. */
export class Report {
  readonly files: { file: string; holds: string }[] = [];
  readonly errors: ErrorBody[] = [];
  readonly warnings: string[] = [];

  /** Notes a step's fault and gives nothing, so that the other files are still checked. */
  async attempt<T>(step: () => T | Promise<T>, file?: string): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof BilletError)) throw error;
      const { path } = error.body;
      this.errors.push(
        file === undefined ? error.body : { ...error.body, path: path ? `${file}: ${path}` : file },
      );
      return undefined;
    }
  }
}
