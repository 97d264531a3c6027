import { linkTo, openHost } from './address.js';
import { el, named } from './dom.js';

/** A plain click keeps the rest of the view. In a new tab the link opens the host alone. */
export function hostLink(host: string, guest = ''): HTMLElement {
  const link = el('a', { href: linkTo({ host, guest }) }, named(host));
  link.addEventListener('click', (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    openHost(host, guest);
  });
  return link;
}
