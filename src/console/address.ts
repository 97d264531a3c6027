// The open host is in the page's address, so that it can be linked to and Back returns to the last one.

export function hostLink(name: string): string {
  return `#${new URLSearchParams({ host: name })}`;
}

export function linkedHost(): string | undefined {
  return new URLSearchParams(location.hash.slice(1)).get('host') || undefined;
}

export function openHost(name: string): void {
  location.hash = hostLink(name);
}
