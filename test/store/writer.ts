// A process that writes to the store in argv[2], and prints each key that is acknowledged or each failure.
import { openLmdbStore } from '../../src/store/index.js';

const store = await openLmdbStore(process.argv[2]);
const write = (key, size) =>
  store.write([{ table: 'journal', key, bytes: Buffer.alloc(size, key) }]).then(
    () => (console.log(key), true),
    (error) => (console.log(error.message), false),
  );

let key = 1;
while (key < 5000 && (await write(key, 30_000))) key++;
await write(key + 1, 1);
await store.close();
