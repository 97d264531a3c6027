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
export async function checkTls(files: TlsFiles): Promise<{ certificate: X509Certificate; pem: string }> {
  const loaded = await load('certificate', files.cert, (cert) => {
    createSecureContext({ cert });
    return { certificate: new X509Certificate(cert), pem: cert.toString() };
  });
  const key = await load('key', files.key, (pem) => createPrivateKey(pem));
  if (!loaded.certificate.checkPrivateKey(key)) {
    throw invalid('', `the TLS key ${files.key} does not belong to the certificate ${files.cert}`);
  }
  return loaded;
}

export function checkIsInDate({ validFrom, validTo }: X509Certificate, files: TlsFiles): void {
  if (Date.parse(validFrom) <= Date.now() && Date.now() <= Date.parse(validTo)) return;
  throw invalid('', `the TLS certificate ${files.cert} is valid only from ${validFrom} to ${validTo}`);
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
