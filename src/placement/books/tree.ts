import type { ResourceProvider } from './resource-provider.js';

const MOST_TEXTS = 8;
const LONGEST_TEXT = 16 * 1024;

/**
 * A root and all below it, at one state of their use. A cloud asks the same few questions again and again, and few
 * trees change in between, so what has been worked out from a tree alone is kept with it.
 */
export class Tree {
  private readonly texts = new Map<string, string>();

  constructor(
    /** Its root first. */
    readonly members: readonly ResourceProvider[],
    /** Of the last change to its host. The directory watches the other providers. */
    readonly generation = 0,
  ) {}

  recall(key: string): string | undefined {
    return this.texts.get(key);
  }

  remember(key: string, text: string): string {
    if (this.texts.size === MOST_TEXTS) this.texts.clear();
    if (text.length <= LONGEST_TEXT) this.texts.set(key, text);
    return text;
  }
}
