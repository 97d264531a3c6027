// A proxy between the mirror and Nova's API, which sees each request and can go away in the middle of a list.
import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { pipeline } from 'node:stream';

const LATER_PAGE = /servers\/detail.*marker=/;

export async function gateTo(origin: string) {
  const methods = new Set();
  let beforeLaterPage;
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    methods.add(method);
    if (LATER_PAGE.test(url)) await beforeLaterPage?.();
    const onward = forward(origin + url, { method, headers, agent: false }, (reply) =>
      pipeline(reply, response.writeHead(reply.statusCode, reply.headers), () => {}),
    );
    request.pipe(onward).on('error', () => response.destroy());
  });
  const open = (port) => once(server.listen(port, '127.0.0.1'), 'listening');
  await open(0);
  const { port } = server.address();
  return {
    url: `http://127.0.0.1:${port}`,
    methods,
    close: () => server.close().closeAllConnections(),
    reopen: () => open(port),
    /** Does `action` once, when a page of servers after the first is next asked for. */
    inMidReading: (action) =>
      new Promise((resolve) => {
        beforeLaterPage = async () => {
          beforeLaterPage = undefined;
          resolve(await action());
        };
      }),
  };
}
