/** When each host that sends heartbeats was last heard, oldest first. Kept in memory only. */
export class Heartbeats {
  private readonly lastHeard = new Map<string, number>();

  heard(host: string, atMs: number): void {
    this.lastHeard.delete(host);
    this.lastHeard.set(host, atMs);
  }

  /** Gives a host that is not being waited for one whole timeout. */
  expect(host: string, atMs: number): void {
    if (!this.lastHeard.has(host)) this.lastHeard.set(host, atMs);
  }

  forget(host: string): void {
    this.lastHeard.delete(host);
  }

  silentSince(atMs: number, most: number): string[] {
    const silent: string[] = [];
    for (const [host, heardMs] of this.lastHeard) {
      if (heardMs > atMs || silent.length === most) break;
      silent.push(host);
    }
    return silent;
  }
}
