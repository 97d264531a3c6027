import { invalid, quote, type BilletError } from '../model/errors.js';
import { own } from '../model/values.js';

/** One value of a flavor's extra specs or an image's properties, and where it stands in the request. */
export class Setting {
  constructor(
    readonly key: string,
    readonly text: string,
    readonly path: string,
  ) {}

  invalid(problem: string): BilletError {
    return invalid(this.path, `${this.key} = ${quote(this.text)} ${problem}`);
  }

  oneOf<const T extends readonly string[]>(words: T): T[number] {
    if (words.includes(this.text)) return this.text;
    throw this.invalid(`must be one of ${words.join(', ')}`);
  }

  wholeNumber(least: number): number {
    const value = /^\s*\d{1,12}\s*$/.test(this.text) ? Number(this.text) : NaN;
    if (value >= least) return value;
    throw this.invalid(`must be a whole number from ${least} up`);
  }

  isTrue(): boolean {
    const word = this.text.trim().toLowerCase();
    if (['1', 't', 'true', 'on', 'y', 'yes'].includes(word)) return true;
    if (['0', 'f', 'false', 'off', 'n', 'no'].includes(word)) return false;
    throw this.invalid('must be true or false');
  }
}

/** A flavor's extra specs with an image's properties. A flavor's `hw:x` is an image's `hw_x`. */
export class Settings {
  constructor(
    readonly specs: Readonly<Record<string, string>>,
    readonly properties: Readonly<Record<string, string>>,
  ) {}

  ofFlavor(key: string): Setting | undefined {
    const text = own(this.specs, key);
    return text ? new Setting(key, text, `flavor.extra_specs.${key}`) : undefined;
  }

  ofImage(key: string): Setting | undefined {
    const text = own(this.properties, key);
    return text ? new Setting(key, text, `image.properties.${key}`) : undefined;
  }

  /** The flavor's setting and the image's, by the flavor's key. */
  both(key: string): [Setting | undefined, Setting | undefined] {
    return [this.ofFlavor(key), this.ofImage(key.replace(':', '_'))];
  }

  /** A setting that either may give, or both if they agree. */
  agreed(key: string): Setting | undefined {
    const [flavor, image] = this.both(key);
    if (flavor && image && flavor.text.toLowerCase() !== image.text.toLowerCase())
      throw contradiction(image, flavor);
    return flavor ?? image;
  }

  /** The same for a boolean, which has many spellings. Undefined unless it is true. */
  switchedOn(key: string): Setting | undefined {
    const [flavor, image] = this.both(key);
    if (flavor && image && flavor.isTrue() !== image.isTrue()) throw contradiction(image, flavor);
    const setting = flavor ?? image;
    return setting?.isTrue() ? setting : undefined;
  }
}

export function contradiction(setting: Setting, other: Setting): BilletError {
  return setting.invalid(`does not go with ${other.key} = ${quote(other.text)}`);
}
