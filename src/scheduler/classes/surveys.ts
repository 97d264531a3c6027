import type { Check, Reads } from '../../filters/filter.js';
import type { Job } from '../scans/jobs.js';
import { Survey, type SurveyContext } from '../scans/survey.js';

const ROOM_SURVEYS_KEPT = 32;

/** The surveys of one layout. Equal jobs share one, whichever classes of request they come from. */
export class Surveys {
  private readonly known = new Map<string, Survey>();
  private readonly rooms = new Map<string, Survey | undefined>();

  constructor(
    readonly context: SurveyContext,
    readonly poolMinHosts: number,
    readonly spend: (bytes: number) => void,
  ) {}

  of(job: Job, reads: Reads): Survey {
    const key = `${job.kind} ${job.name} ${JSON.stringify(job.ask)}`;
    let survey = this.known.get(key);
    if (survey === undefined) {
      this.known.set(key, (survey = new Survey(job, reads, this.context)));
      this.spend(survey.answers.byteLength + key.length * 4 + 1000);
    }
    return survey;
  }

  /** These are large and mostly asked for once, so they are kept apart, and only when asked for again. */
  ofRoom(job: Job, begun: Survey | undefined): Survey {
    const key = JSON.stringify(job.ask);
    if (begun?.table === this.context.hosts.table && JSON.stringify(begun.job.ask) === key) return begun;
    const survey = this.rooms.get(key) ?? new Survey(job, 'usage', this.context);
    const isAskedAgain = this.rooms.delete(key);
    if (this.rooms.size === ROOM_SURVEYS_KEPT) this.rooms.delete(this.rooms.keys().next().value!);
    this.rooms.set(key, isAskedAgain ? survey : undefined);
    return survey;
  }

  compile(job: Job): Check {
    return this.context.compiler.check(job, this.context.hosts.table);
  }
}
