// The token: asked for when the daemon wants one, and kept only for as long as the tab.
//
// A locked page holds no data. The board is shown only once the daemon has answered, and locking it again loads the
// page afresh, so that no panel has to be trusted to forget.
import type { ErrorBody } from '../model/errors.js';
import type { Credentials } from './daemon.js';
import { byId, setText } from './dom.js';
import { problemWith } from './words.js';

const TOKEN = 'billet-token';
/** Carries the reason for locking across the reload. */
const REFUSAL = 'billet-refusal';

export class SignIn implements Credentials {
  readonly #form = byId<HTMLFormElement>('sign-in');
  readonly #input = byId<HTMLInputElement>('token');
  readonly #board = byId('board');
  /** What was typed. It is stored once the daemon has accepted it. */
  #offered: string | undefined;
  #isReloading = false;

  /** `tryToken` must lead to `admit`, `refused` or `unchecked`. */
  constructor(tryToken: () => void) {
    this.#form.addEventListener('submit', (event) => {
      event.preventDefault();
      this.#offered = this.#input.value.trim();
      setText(byId('token-problem'), '');
      tryToken();
    });
    byId('sign-out').addEventListener('click', () => this.#lock(''));
    const refusal = sessionStorage.getItem(REFUSAL);
    sessionStorage.removeItem(REFUSAL);
    if (refusal) this.#ask(refusal);
  }

  get token(): string | undefined {
    return this.#offered ?? sessionStorage.getItem(TOKEN) ?? undefined;
  }

  get isAsking(): boolean {
    return !this.#form.hidden || this.#isReloading;
  }

  get hasTokenToTry(): boolean {
    return this.#offered !== undefined;
  }

  /** The daemon has answered a call that was made with this token. */
  admit(token: string | undefined): void {
    if (token !== undefined) sessionStorage.setItem(TOKEN, token);
    this.#offered = undefined;
    this.#form.reset();
    this.#form.hidden = true;
    this.#board.hidden = false;
    byId('sign-out').hidden = token === undefined;
  }

  refused(error: ErrorBody): void {
    this.#lock(this.token === undefined ? '' : problemWith('The token was refused', error));
  }

  unchecked(error: unknown): void {
    if (this.hasTokenToTry) this.#ask(problemWith('The token could not be checked', error));
  }

  #lock(problem: string): void {
    if (this.#isReloading) return; // Calls that were under way are refused too.
    sessionStorage.removeItem(TOKEN);
    if (this.#board.hidden) return this.#ask(problem);
    if (problem) sessionStorage.setItem(REFUSAL, problem);
    this.#isReloading = true;
    document.body.hidden = true; // A reload takes time, and can be cancelled.
    location.reload();
  }

  #ask(problem: string): void {
    this.#offered = undefined;
    setText(byId('token-problem'), problem);
    this.#form.hidden = false;
    this.#input.focus();
    this.#input.select();
  }
}
