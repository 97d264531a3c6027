// The form that asks where a guest would go. It claims nothing.
import type { Question } from '../../model/request.js';
import { Outage, type Daemon } from '../daemon.js';
import { byId, fill, setOptions, setText } from '../dom.js';
import { problemWith, timeNow } from '../words.js';
import { answerOf, roomOf, verdictOf } from './answer.js';
import { describeQuestion, questionOf } from './question.js';
import type { Policy } from './why.js';

/** More than are shown, so that a tie can be counted. */
const HOSTS_TO_RANK = 100;

const choices = (names: readonly string[]) => names.map((name) => [name, name] as const);

export class ExplainPanel {
  readonly #form = byId<HTMLFormElement>('question');
  readonly #flavor = byId<HTMLSelectElement>('flavor');
  #zones: readonly string[] = [];
  #policy: Policy | undefined;
  /** The form as it was last sent. A slow answer to an earlier one is dropped. */
  #sent: FormData | undefined;
  /** The daemon was away, so the question is sent again when it is back. */
  #isUnanswered = false;

  constructor(private readonly daemon: Daemon) {
    this.#form.addEventListener('input', () => this.#showForm());
    this.#form.addEventListener('submit', (event) => {
      event.preventDefault();
      void this.#ask(new FormData(this.#form));
    });
  }

  offerZones(zones: readonly string[]): void {
    this.#zones = zones;
    const usual = this.#policy?.default_schedule_zone;
    setOptions(byId('zone'), [['', usual === undefined ? 'any' : `default (${usual})`], ...choices(zones)]);
    this.#showForm();
  }

  /** There can be very many images and groups, so only their first page is suggested. */
  async refresh(): Promise<boolean> {
    try {
      this.#policy = (await this.daemon.call('hello', {})).policy;
      await this.#offerFlavors();
      this.offerZones(this.#zones);
      for (const kind of ['images', 'server_groups'] as const) {
        const { items } = await this.daemon.page(kind);
        setOptions(byId(kind), choices(items.map(({ name }) => name)));
      }
    } catch {
      return false; // The fleet's panel, which makes the same call, tells why.
    }
    if (this.#isUnanswered) await this.#ask(this.#sent!);
    return true;
  }

  /** At first the smallest valid flavor is chosen, as the likeliest to have an answer. */
  async #offerFlavors(): Promise<void> {
    const flavors = await this.daemon.all('flavors', ({ name, vcpus, ram, flags }) => ({
      name,
      vcpus,
      ram,
      flags,
    }));
    const valid = flavors.filter(({ flags }) => flags.length === 0);
    const [smallest] = valid.sort((a, b) => a.vcpus - b.vcpus || a.ram - b.ram);
    const options = flavors.map(
      ({ name, flags }) => [name, flags.length > 0 ? `${name} (${flags.join(', ')})` : name] as const,
    );
    setOptions(byId('flavors'), choices(valid.map(({ name }) => name)));
    setOptions(this.#flavor, [...options, ['', 'custom size']], smallest?.name ?? '');
  }

  /** What depends on the form's fields: the size, the hint of hidden JSON, and whether the answer is outdated. */
  #showForm(): void {
    const size = byId<HTMLFieldSetElement>('size');
    size.hidden = size.disabled = this.#flavor.length === 0 || this.#flavor.value !== '';
    const fields = new FormData(this.#form);
    setText(byId('more-in-use'), String(fields.get('more')).trim());
    const isOutdated = this.#sent && JSON.stringify([...fields]) !== JSON.stringify([...this.#sent]);
    byId('reply').classList.toggle('outdated', isOutdated === true);
    setText(
      byId('reply-outdated'),
      isOutdated ? 'The form has changed. Press Explain for a new answer.' : '',
    );
  }

  async #ask(fields: FormData): Promise<void> {
    const [verdict, answer, problem] = [byId('verdict'), byId('answer'), byId('question-problem')];
    this.#sent = fields;
    this.#isUnanswered = false;
    this.#showForm();
    for (const each of [problem, byId('asked')]) fill(each);
    fill(verdict, 'Asking…');
    answer.ariaBusy = 'true';
    try {
      const request = questionOf((name) => String(fields.get(name) ?? ''));
      await this.#answer(request, () => fields === this.#sent);
    } catch (error) {
      if (fields !== this.#sent) return;
      // An explanation stands even if its capacity could not be counted.
      const isExplained = !answer.ariaBusy;
      if (!isExplained) for (const stale of [verdict, answer, byId('answer-time')]) fill(stale);
      answer.ariaBusy = null;
      this.#isUnanswered = error instanceof Outage;
      const told = problemWith(isExplained ? 'The room could not be counted' : 'There is no answer', error);
      setText(problem, this.#isUnanswered ? `${told} The console will ask again.` : told);
    }
  }

  async #answer(request: Question, isWanted: () => boolean): Promise<void> {
    setText(byId('asked'), `For ${describeQuestion(request, this.#policy?.default_schedule_zone)}:`);
    const explanation = await this.daemon.call('explain', { request, limit: HOSTS_TO_RANK });
    if (!isWanted()) return;
    fill(byId('verdict'), ...verdictOf(explanation, this.#policy));
    fill(byId('answer'), ...answerOf(explanation));
    byId('answer').ariaBusy = null;
    setText(byId('answer-time'), `asked at ${timeNow()}`);
    if (explanation.passed === 0) return;
    const capacity = await this.daemon.call('capacity', { request });
    if (isWanted()) byId('verdict').append(roomOf(capacity));
  }
}
