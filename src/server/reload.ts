// Takes in a daemon's files again while it runs. Each kind stands alone, and one that is bad changes nothing.
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Webhook } from '../kubernetes/webhook.js';
import type { Config } from '../model/config.js';
import type { Service } from '../service/index.js';
import type { Server } from './server.js';
import { checkIsInDate, checkTls, type TlsFiles } from './tls.js';

export type ConfigReader = () => Promise<{ config: Config; warnings: string[] }>;

export interface Reloadable {
  service: Service;
  webhook: Webhook;
  server: Server;
  /** As it was at the start. */
  config: Config;
  /** The files, and the certificates that they had at the start. */
  tls: { files: TlsFiles; pem: string } | undefined;
  log: Logger;
}

export class Reloader {
  #last = Promise.resolve();
  #pem: string | undefined;

  constructor(private readonly daemon: Reloadable) {
    this.#pem = daemon.tls?.pem;
  }

  /** Never rejects. Reloads take turns, so that an earlier reading of a file cannot win. */
  reload(readConfig: ConfigReader): Promise<void> {
    return (this.#last = this.#last.then(async () => {
      await this.#attempt('certificate', () => this.#reloadCertificate());
      this.daemon.service.reloadError = await this.#attempt('policy', () => this.#reloadPolicy(readConfig));
    }));
  }

  /** Gives the cause if it fails. */
  async #attempt(what: string, reload: () => Promise<void>): Promise<string | undefined> {
    try {
      return void (await reload());
    } catch (error) {
      const cause = (error as Error).message;
      this.daemon.log.error({ cause }, `the ${what} was not reloaded; the old one stays`);
      return cause;
    }
  }

  async #reloadCertificate(): Promise<void> {
    const { tls, server, log } = this.daemon;
    if (!tls) return;
    const { certificate, pem } = await checkTls(tls.files);
    if (pem === this.#pem) return;
    checkIsInDate(certificate, tls.files);
    await server.renewCertificate(tls.files);
    this.#pem = pem;
    log.info({ expires: certificate.validTo }, 'reloaded the certificate');
  }

  async #reloadPolicy(readConfig: ConfigReader): Promise<void> {
    const { service, webhook, config: atStart, log } = this.daemon;
    const { config, warnings } = await readConfig();
    for (const warning of warnings) log.warn(warning);
    const options = (Object.keys(config) as (keyof Config)[]).filter(
      (option) => option !== 'policy' && !isDeepStrictEqual(config[option], atStart[option]),
    );
    if (options.length > 0) log.warn({ options }, 'these options have changed, and take a restart');
    await service.usePolicy(config.policy);
    webhook.useTiers(config.policy.locality_tiers);
    log.info({ digest: service.policyDigest }, 'reloaded the policy');
  }
}
