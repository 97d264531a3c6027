import type { ResourceProvider } from './resource-provider.js';

const MOST_TEXTS = 8;
const LONGEST_TEXT = 16 * 1024;

/**
 * A root and all below it, at one state of their use. A cloud asks the same few questions again and again, and few
 * trees change in between, so what has been worked out from a tree alone is kept with it.
 */
export class Tree {
  /** The capacity and use of each of the root's classes. */
  private readonly amounts: number[];
  private readonly texts = new Map<string, string>();

  /** Its root first. */
  constructor(readonly members: readonly ResourceProvider[]) {
    const root = members[0]!;
    this.amounts = root.listing.classes.flatMap((name) => [root.limit(name), root.used(name)]);
  }

  /** Whether its root is as it was. The directory watches the others. */
  get isCurrent(): boolean {
    const { members, amounts } = this;
    const root = members[0]!;
    let at = 0;
    for (const name of root.listing.classes)
      if (amounts[at++] !== root.limit(name) || amounts[at++] !== root.used(name)) return false;
    return true;
  }

  recall(key: string): string | undefined {
    return this.texts.get(key);
  }

  remember(key: string, text: string): string {
    if (this.texts.size === MOST_TEXTS) this.texts.clear();
    if (text.length <= LONGEST_TEXT) this.texts.set(key, text);
    return text;
  }
}
