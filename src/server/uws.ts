// The part of uWebSockets.js that billet uses. The library is optional, so its own typings may be absent.

type ListenSocket = object;

export interface Uws {
  App(): App;
  SSLApp(options: { cert_file_name: string; key_file_name: string }): App;
  us_listen_socket_close(socket: ListenSocket): void;
  us_socket_local_port(socket: ListenSocket): number;
  LIBUS_LISTEN_EXCLUSIVE_PORT: number;
}

export interface App {
  ws<Data>(path: string, behavior: Behavior<Data>): void;
  any(pattern: string, handler: (response: Response, request: Request) => void): void;
  listen(host: string, port: number, options: number, done: (socket: ListenSocket | false) => void): void;
  close(): void;
}

export interface Behavior<Data> {
  maxPayloadLength: number;
  maxBackpressure: number;
  idleTimeout: number;
  sendPingsAutomatically: boolean;
  upgrade(response: Response, request: Request, context: object): void;
  open(socket: WebSocket<Data>): void;
  message(socket: WebSocket<Data>, frame: ArrayBuffer, isBinary: boolean): void;
  drain(socket: WebSocket<Data>): void;
  ping(socket: WebSocket<Data>): void;
  pong(socket: WebSocket<Data>, payload: ArrayBuffer): void;
  close(socket: WebSocket<Data>): void;
}

export interface WebSocket<Data> {
  getUserData(): Data;
  getBufferedAmount(): number;
  cork(writes: () => void): void;
  send(frame: Uint8Array, isBinary: boolean): number;
  ping(payload?: Uint8Array): number;
  end(code: number, reason: string): void;
}

export interface Request {
  getCaseSensitiveMethod(): string;
  getUrl(): string;
  getQuery(): string | undefined;
  /** Empty if there is none. */
  getHeader(name: string): string;
  forEach(header: (name: string, value: string) => void): void;
}

export interface Response {
  onAborted(handler: () => void): void;
  onData(handler: (chunk: ArrayBuffer, isLast: boolean) => void): void;
  onWritable(handler: (offset: number) => boolean): void;
  upgrade(data: object, key: string, protocol: string, extensions: string, context: object): void;
  cork(writes: () => void): void;
  writeStatus(status: string): void;
  writeHeader(name: string, value: string): void;
  tryEnd(rest: Uint8Array, totalBytes: number): [ok: boolean, done: boolean];
  end(body: string, closeConnection?: boolean): void;
  endWithoutBody(contentLength: number): void;
  close(): void;
}
