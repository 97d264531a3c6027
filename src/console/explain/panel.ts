// The form that asks where a guest would go. It claims nothing.
import type { Daemon } from '../daemon.js';
import { byId, fill, setOptions, setText } from '../dom.js';
import { messageOf, timeNow } from '../words.js';
import { answerOf, roomOf, verdictOf } from './answer.js';
import { questionOf } from './question.js';

const choices = (names: readonly string[]) => names.map((name) => [name, name] as const);

export class ExplainPanel {
  readonly #form = byId<HTMLFormElement>('question');
  readonly #flavor = byId<HTMLSelectElement>('flavor');
  /** Counts the questions, so that a slow answer cannot overwrite a later one. */
  #asked = 0;

  constructor(private readonly daemon: Daemon) {
    this.#flavor.addEventListener('change', () => this.#showSize());
    this.#form.addEventListener('submit', (event) => {
      event.preventDefault();
      void this.#ask();
    });
  }

  offerZones(zones: readonly string[]): void {
    setOptions(byId('zone'), [['', 'any'], ...choices(zones)]);
  }

  /** There can be very many images and groups, so only their first page is suggested. */
  async refresh(): Promise<boolean> {
    try {
      const flavors = await this.daemon.all('flavors', ({ name }) => name);
      setOptions(this.#flavor, [...choices(flavors), ['', 'custom size']]);
      this.#showSize();
      for (const kind of ['images', 'server_groups'] as const) {
        const { items } = await this.daemon.page(kind);
        setOptions(byId(kind), choices(items.map(({ name }) => name)));
      }
      return true;
    } catch {
      return false; // The fleet's panel, which makes the same call, tells why.
    }
  }

  #showSize(): void {
    const size = byId<HTMLFieldSetElement>('size');
    size.hidden = size.disabled = this.#flavor.value !== '';
  }

  async #ask(): Promise<void> {
    const [verdict, answer, problem] = [byId('verdict'), byId('answer'), byId('question-problem')];
    const asked = ++this.#asked;
    const fields = new FormData(this.#form);
    setText(problem, '');
    fill(verdict, 'Asking…');
    answer.ariaBusy = 'true';
    try {
      const request = questionOf((name) => String(fields.get(name) ?? ''));
      const explanation = await this.daemon.call('explain', { request });
      if (asked !== this.#asked) return;
      fill(verdict, ...verdictOf(explanation));
      fill(answer, ...answerOf(explanation));
      answer.ariaBusy = null;
      setText(byId('answer-time'), `asked at ${timeNow()}`);
      if (explanation.passed === 0) return;
      const capacity = await this.daemon.call('capacity', { request });
      if (asked === this.#asked) verdict.append(roomOf(capacity));
    } catch (error) {
      if (asked !== this.#asked) return;
      // An explanation stands even if its capacity could not be counted.
      if (answer.ariaBusy) for (const stale of [verdict, answer, byId('answer-time')]) fill(stale);
      answer.ariaBusy = null;
      setText(problem, messageOf(error));
    }
  }
}
