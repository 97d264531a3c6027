import { printParseErrorCode, visit, type JSONPath } from 'jsonc-parser';
import { quote } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { badFile, type Source } from './source.js';
import { scalar, type Keys, type Parsed, type Tree } from './tree.js';

const LENIENCE = { allowTrailingComma: true, allowEmptyContent: true };

/** The one document of a JSON file, or none if the file is blank. */
export function parseJson(source: Source): Parsed[] {
  const documents: Tree[] = [];
  const open: (Tree[] | Map<string, Tree>)[] = [documents];
  let key = '';
  const add = (tree: Tree) => {
    const parent = open.at(-1)!;
    if (Array.isArray(parent)) parent.push(tree);
    else parent.set(key, tree);
  };
  const begin = (tree: Tree[] | Map<string, Tree>, line: number) => {
    if (open.length > LIMITS.nesting) {
      throw badFile(source, line + 1, `values may nest at most ${LIMITS.nesting} deep`);
    }
    add(tree);
    open.push(tree);
  };
  const end = () => void open.pop();

  visit(
    source.text,
    {
      onObjectBegin: (_offset, _length, line) => begin(new Map(), line),
      onArrayBegin: (_offset, _length, line) => begin([], line),
      onObjectEnd: end,
      onArrayEnd: end,
      onObjectProperty(name, _offset, _length, line) {
        if ((open.at(-1) as Map<string, Tree>).has(name)) {
          throw badFile(source, line + 1, `the key ${quote(name)} is given twice`);
        }
        key = name;
      },
      onLiteralValue: (value, offset, length) =>
        add(scalar(value, source.text.slice(offset, offset + length))),
      onError(code, _offset, _length, line, column) {
        const fault = printParseErrorCode(code).replace(/\B[A-Z]/g, ' $&');
        throw badFile(source, line + 1, `not valid JSON at column ${column + 1}: ${fault.toLowerCase()}`);
      },
    },
    LENIENCE,
  );
  return documents.map((tree) => ({ tree, lineOf: (keys) => lineOf(source, keys) }));
}

/** Reads the text again, since keeping a line for every value would double the memory of a large file. */
function lineOf({ text }: Source, keys: Keys): number {
  let found = 0;
  const note = (line: number, path: JSONPath) => {
    const isOnTheWay = path.every((key, depth) => key === keys[depth]);
    if (isOnTheWay) found = line;
    return isOnTheWay;
  };
  visit(
    text,
    {
      onObjectBegin: (_offset, _length, line, _column, path) => note(line, path()),
      onArrayBegin: (_offset, _length, line, _column, path) => note(line, path()),
      onLiteralValue: (_value, _offset, _length, line, _column, path) => void note(line, path()),
      // Without these, a skipped value never ends.
      onObjectEnd() {},
      onArrayEnd() {},
    },
    LENIENCE,
  );
  return found + 1;
}
