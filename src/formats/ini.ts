// The INI dialect of oslo.config, which OpenStack's services read. General INI parsers differ from it on
// continuation lines, repeated keys, colons and comments.
import { quote, type BilletError } from '../model/errors.js';
import { badFile, type Source } from './source.js';

const DEFAULT_SECTION = 'DEFAULT';

/** An option's section and name, as in `scheduler.max_attempts`. */
export type Place = `${string}.${string}`;

export interface Setting {
  readonly section: string;
  readonly name: string;
  readonly source: Source;
  readonly line: number;
  /** Without quotes, with continuation lines joined by newlines, and with variables as typed. */
  readonly raw: string;
}

const VARIABLE = /[$\\]\$|\$([_a-z][\w.]*)|\$\{([_a-z][\w.]*)\}/gi;
const MOST_SUBSTITUTIONS = 100;

export const placeOf = ({ section, name }: Setting): Place => `${section}.${name}`;

/** A place as OpenStack's manuals write it: `[scheduler] max_attempts`. */
export const showPlace = (place: Place) => `[${place.replace('.', '] ')}`;

/** One file, or several of which each is laid over those before it. */
export class Ini {
  readonly settings: readonly Setting[];
  private readonly files: readonly Setting[][];

  constructor(...sources: Source[]) {
    this.files = sources.map(parseSettings);
    this.settings = this.files.flat();
  }

  /** Every setting of an option that may be repeated. */
  all(...places: Place[]): Setting[] {
    return this.files.flatMap((file) =>
      places.flatMap((place) => file.filter((setting) => placeOf(setting) === place)),
    );
  }

  /** The setting that counts. The latest file wins, then the first of these places, then the last line. */
  last(...places: Place[]): Setting | undefined {
    return this.files
      .toReversed()
      .flatMap((file) => places.map((place) => file.findLast((setting) => placeOf(setting) === place)))
      .find(Boolean);
  }

  /** A setting's value. Variables are replaced only here, so a `$` in an unread password does no harm. */
  text(setting: Setting): string {
    let substitutions = 0;
    const expand = ({ raw, section }: Setting): string =>
      raw.replace(VARIABLE, (_, bare?: string, braced?: string) => {
        const name = bare ?? braced;
        if (name === undefined) return '$';
        const target = name.includes('.')
          ? this.last(name as Place)
          : (this.last(`${section}.${name}`) ?? this.last(`${DEFAULT_SECTION}.${name}`));
        if (!target) throw this.fault(setting, `$${name} is not set; write $$ for a dollar sign`);
        if (++substitutions > MOST_SUBSTITUTIONS) throw this.fault(setting, 'its variables never resolve');
        return expand(target);
      });
    return expand(setting).trim();
  }

  fault(setting: Setting, problem: string): BilletError {
    const { source, line, raw } = setting;
    return badFile(source, line, `${showPlace(placeOf(setting))} = ${quote(raw)}: ${problem}`);
  }
}

/** Its errors do not quote the line, which may hold a password. */
function parseSettings(source: Source): Setting[] {
  const settings: Setting[] = [];
  let section: string | undefined;
  let canContinue = false;
  for (const [at, whole] of source.text.split(/\r\n?|\n/).entries()) {
    const text = whole.trim();
    const line = at + 1;
    const isIndented = text !== '' && /^[ \t]/.test(whole);
    if (isIndented && canContinue) {
      const open = settings.pop()!;
      settings.push({ ...open, raw: `${open.raw}\n${text}` });
      continue;
    }
    canContinue = false;
    if (text === '' || /^[#;]/.test(text)) continue;
    if (isIndented) throw badFile(source, line, 'an indented line continues a value, and none is open here');
    if (text.startsWith('[')) {
      const title = /^\[(.+)\]$/.exec(text)?.[1];
      if (title === undefined) throw badFile(source, line, 'a [section] must have its line to itself');
      section = title === DEFAULT_SECTION ? title : title.toLowerCase();
      continue;
    }
    if (section === undefined) throw badFile(source, line, 'a nova.conf starts with a [section]');
    const split = text.search(/[=:]/);
    if (split <= 0) throw badFile(source, line, 'expected "option = value", a [section] or a # comment');
    const value = text.slice(split + 1).trim();
    const raw = /^(["'])(.*)\1$/.exec(value)?.[2] ?? value;
    settings.push({ section, name: text.slice(0, split).trim(), source, line, raw });
    canContinue = true;
  }
  return settings;
}
