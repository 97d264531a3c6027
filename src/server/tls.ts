import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import { invalid } from '../model/errors.js';

/** Paths of PEM files. Intermediate certificates follow the server's own in `cert`. */
export interface TlsFiles {
  cert: string;
  key: string;
}

/** Says what is wrong with the pair, which uWebSockets.js would not. */
export async function checkTls(files: TlsFiles): Promise<void> {
  const certificate = await load('certificate', files.cert, (cert) => {
    createSecureContext({ cert });
    return new X509Certificate(cert);
  });
  const key = await load('key', files.key, (pem) => createPrivateKey(pem));
  if (!certificate.checkPrivateKey(key)) {
    throw invalid('', `the TLS key ${files.key} does not belong to the certificate ${files.cert}`);
  }
}

async function load<T>(what: string, path: string, parse: (pem: Buffer) => T): Promise<T> {
  const pem = await readFile(path).catch((error: Error) => {
    throw invalid('', `cannot read the TLS ${what} ${path}: ${error.message}`);
  });
  try {
    return parse(pem);
  } catch (error) {
    throw invalid('', `${path} is not a usable TLS ${what} in unencrypted PEM (${(error as Error).message})`);
  }
}
