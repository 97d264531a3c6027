// TypeScript has these only among a browser's types. They are not declared globally, because billet's own published types
// mention them, and must compile with or without a browser's.

export interface Memory {
  readonly buffer: SharedArrayBuffer;
  grow(pages: number): number;
}

export interface WebAssemblyApi {
  Module: new (bytes: Uint8Array) => object;
  Memory: new (limits: { initial: number; maximum: number; shared: true }) => Memory;
  Instance: new (module: object, imports: object) => { readonly exports: object };
}
