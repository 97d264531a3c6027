// Elements are made only here, and a string is only ever text.

export type Child = Node | string | false | undefined;

/** A name that starts with `--` is a CSS variable, since the page's policy forbids `style` attributes. */
type Attributes = Record<string, string | number | undefined>;

export function el<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined) continue;
    if (name.startsWith('--')) element.style.setProperty(name, String(value));
    else element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

export function byId<E extends Element = HTMLElement>(id: string): E {
  return document.querySelector<E>(`#${id}`)!;
}

/** Leaves equal text alone, so that a selection survives and a screen reader does not repeat it. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** Keeps the choice if it is still on offer, or else takes `usual`. It does not disturb an open menu for nothing. */
export function setOptions(
  list: HTMLSelectElement | HTMLDataListElement,
  options: readonly (readonly [value: string, label: string])[],
  usual?: string,
): void {
  const present = [...list.options].map(({ value, textContent }) => [value, textContent]);
  if (JSON.stringify(present) === JSON.stringify(options)) return;
  const last = [...list.options].find(({ selected }) => selected)?.value;
  const chosen = options.some(([value]) => value === last) ? last : usual;
  fill(list, ...options.map(([value, label]) => new Option(label, value, false, value === chosen)));
}

/** A user's name for something. It keeps its own direction of writing, and may be cut short. */
export function named(name: string): HTMLElement {
  return el('bdi', { class: 'name', title: name }, name);
}

/** The part from `from` to `to` of a track. Its figure always stands beside it, so it is not read aloud. */
export function bar(to: number, from = 0, kind = ''): HTMLElement {
  const clamp = (share: number) => Math.min(1, Math.max(0, share));
  const span = { '--from': clamp(from), '--to': clamp(to) };
  return el('span', { class: `bar ${kind}`, 'aria-hidden': 'true', ...span });
}

export interface Column<Row> {
  title: string;
  /** The CSS class of its cells. */
  kind?: 'figure' | 'wide' | 'prose';
  cell(row: Row): Child | Child[];
}

/** The first column heads its row. */
export function table<Row>(
  label: string,
  rows: readonly Row[],
  columns: readonly Column<Row>[],
  rowAttributes: (row: Row) => Attributes = () => ({}),
): HTMLTableElement {
  const heads = columns.map(({ title, kind }) => el('th', { scope: 'col', class: kind }, title));
  const body = el('tbody');
  for (const row of rows) {
    const cells = columns.map(({ kind, cell }, at) =>
      el(at === 0 ? 'th' : 'td', { scope: at === 0 ? 'row' : undefined, class: kind }, ...[cell(row)].flat()),
    );
    body.append(el('tr', rowAttributes(row), ...cells));
  }
  return el('table', { 'aria-label': label }, el('thead', {}, el('tr', {}, ...heads)), body);
}
