import type { ResourceProvider } from './resource-provider.js';

/** Of all that one tree keeps, keys included. */
const MOST_CHARACTERS = 16 * 1024;

/**
 * A root and all below it, at one state of their use. A cloud asks the same few questions again and again, and few
 * trees change in between, so what has been worked out from a tree alone is kept with it.
 */
export class Tree {
  private readonly texts = new Map<string, string>();
  private characters = 0;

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
    const characters = key.length + text.length;
    if (characters > MOST_CHARACTERS) return text;
    if ((this.characters += characters) > MOST_CHARACTERS) {
      this.texts.clear();
      this.characters = characters;
    }
    this.texts.set(key, text);
    return text;
  }
}
