// Pinned to 1.5.1, which has no typings: 1.6.0 crashes Node 20 as it loads.
declare module 'fs-native-extensions' {
  /** Takes an exclusive lock on the file until the descriptor is closed. False if another holds one. */
  export function tryLock(fd: number): boolean;
}
