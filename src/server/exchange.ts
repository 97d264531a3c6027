// One HTTP request, from its head until its response has left. While its body arrives and while its response
// leaves it is held to a budget; in between, the service's queue counts it.
import { tooLarge } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { errorResponse } from './json.js';
import type { Admitted, Refused } from './router.js';
import type { Transfer, TransferBudget } from './transfer-budget.js';
import type { BodyReader, HttpHead, HttpResponse, Responder } from './transport.js';

const NO_BYTES = Buffer.alloc(0);
const TOO_LARGE = errorResponse(tooLarge('', `a body may have at most ${LIMITS.frame_bytes} bytes`).body);

export class Exchange implements BodyReader, Transfer {
  /** Resolves when the response has left, or the peer has gone. */
  readonly ended: Promise<void>;
  #resolve = () => {};
  #stage: 'reading' | 'answering' | 'sending' | 'ended' = 'reading';
  /** One buffer that doubles, since a peer may send its body a byte at a time. */
  #body = NO_BYTES;
  #bytes = 0;
  #budget: TransferBudget;

  constructor(
    private readonly head: HttpHead,
    private readonly responder: Responder,
    private admission: Admitted | Refused,
    /** Asked for the body, and again for the response. */
    private readonly budgetNow: () => TransferBudget,
  ) {
    this.#budget = budgetNow();
    this.ended = new Promise((resolve) => (this.#resolve = resolve));
    head.gone.addEventListener('abort', this.#finish);
    this.#budget.hold(this, 0);
    if ('answer' in admission && Number(head.headers['content-length']) > LIMITS.frame_bytes)
      this.#overflow();
    // A response that closes the connection waits, or a client that is still sending would see only a reset.
    if ('refusal' in this.admission && head.headers.connection?.toLowerCase() !== 'close') this.end();
  }

  get isAnswering(): boolean {
    return this.#stage !== 'reading';
  }

  data(chunk: Buffer): void {
    if (this.#stage !== 'reading' || 'refusal' in this.admission) return;
    const at = this.#bytes;
    this.#bytes += chunk.length;
    if (this.#bytes > LIMITS.frame_bytes) return this.#overflow();
    if (this.#bytes > this.#body.length) {
      const larger = Buffer.allocUnsafe(Math.min(Math.max(this.#bytes, 2 * at), LIMITS.frame_bytes));
      this.#body.copy(larger, 0, 0, at);
      this.#body = larger;
    }
    chunk.copy(this.#body, at);
    this.#budget.hold(this, this.#body.length);
  }

  end(): void {
    if (this.#stage !== 'reading') return;
    const { admission } = this;
    const body = this.#body.subarray(0, this.#bytes);
    void this.#answer('refusal' in admission ? admission.refusal : admission.answer(body));
  }

  abandon(cause: 'too_slow' | 'out_of_room'): void {
    if (this.#stage === 'sending') {
      this.#finish();
      return this.responder.cut();
    }
    const message =
      cause === 'too_slow'
        ? `the body did not arrive within ${this.#budget.deadlineMs} ms`
        : 'too many bodies are arriving, and this was the oldest';
    const overloaded = errorResponse({ code: 'overloaded', reason: cause, message });
    void this.#answer('refusal' in this.admission ? this.admission.refusal : overloaded);
  }

  #overflow(): void {
    this.admission = { refusal: TOO_LARGE };
    this.#body = NO_BYTES;
    this.#budget.hold(this, 0);
  }

  async #answer(pending: HttpResponse | Promise<HttpResponse>): Promise<void> {
    this.#stage = 'answering';
    this.#body = NO_BYTES;
    this.#budget.release(this);
    const response = await pending;
    if (this.head.gone.aborted) return;
    this.#stage = 'sending';
    this.#budget = this.budgetNow();
    this.#budget.hold(this, response.body.length);
    // Making room may have cut this very connection.
    if (!this.head.gone.aborted) await this.responder.send(response);
    this.#finish();
  }

  readonly #finish = (): void => {
    this.#stage = 'ended';
    this.#body = NO_BYTES;
    this.#budget.release(this);
    this.head.gone.removeEventListener('abort', this.#finish);
    this.#resolve();
  };
}
