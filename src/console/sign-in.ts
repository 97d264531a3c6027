// The token: asked for when the daemon wants one, and kept only for as long as the tab.
import type { ErrorBody } from '../model/errors.js';
import type { Credentials } from './daemon.js';
import { byId, setText } from './dom.js';
import { messageOf } from './words.js';

const KEY = 'billet-token';

export class SignIn implements Credentials {
  readonly #form = byId<HTMLFormElement>('sign-in');
  readonly #input = byId<HTMLInputElement>('token');

  constructor(onToken: () => void) {
    this.#form.addEventListener('submit', (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, this.#input.value.trim());
      this.#form.reset();
      this.#ask(false);
      onToken();
    });
    byId('sign-out').addEventListener('click', () => {
      sessionStorage.removeItem(KEY);
      location.reload(); // What was read goes too.
    });
    this.#ask(false);
  }

  get token(): string | undefined {
    return sessionStorage.getItem(KEY) ?? undefined;
  }

  get isAsking(): boolean {
    return !this.#form.hidden;
  }

  refused(error: ErrorBody): void {
    if (this.isAsking) return;
    setText(byId('token-problem'), this.token === undefined ? '' : messageOf(error));
    sessionStorage.removeItem(KEY);
    this.#ask(true);
    this.#input.focus();
  }

  #ask(isAsking: boolean): void {
    this.#form.hidden = !isAsking;
    byId('board').hidden = isAsking;
    byId('sign-out').hidden = this.token === undefined;
  }
}
