// The view is kept in the page's address, so that Back, a reload and a shared link all bring it back.

const DEFAULTS = {
  host: '',
  /** The guest that is marked on that host. */
  guest: '',
  search: '',
  /** A resource class, or "" for each host's fullest. */
  colour: '',
  group: 'zone',
  order: 'name',
  /** Conditions, with commas between them. */
  only: '',
};

export type View = Readonly<typeof DEFAULTS>;

export function viewIn(hash: string): View {
  const given = new URLSearchParams(hash.slice(1));
  const entries = Object.entries(DEFAULTS).map(([key, usual]) => [key, given.get(key) ?? usual]);
  return Object.fromEntries(entries) as View;
}

export function linkTo(view: Partial<View>): string {
  const unusual = Object.entries(view).filter(([key, value]) => value !== DEFAULTS[key as keyof View]);
  return `#${new URLSearchParams(unusual)}`;
}

export function currentView(): View {
  return viewIn(location.hash);
}

/** `wasOpened` tells that the user has just asked to see the host. */
export function onViewChange(follow: (wasOpened: boolean) => void): void {
  addEventListener('hashchange', () => follow(false));
  addEventListener('viewchange', (event) => follow((event as CustomEvent<boolean>).detail));
}

/** Adds no step to the history, so that Back does not undo a search letter by letter. */
export function adjustView(changes: Partial<View>): void {
  history.replaceState(null, '', linkTo({ ...currentView(), ...changes }));
  dispatchEvent(new CustomEvent('viewchange', { detail: false }));
}

export function openHost(host: string, guest = ''): void {
  const link = linkTo({ ...currentView(), host, guest });
  if (link !== location.hash) history.pushState(null, '', link);
  dispatchEvent(new CustomEvent('viewchange', { detail: true }));
}
