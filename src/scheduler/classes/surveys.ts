import type { Check, Reads } from '../../filters/filter.js';
import type { Job } from '../scans/jobs.js';
import { Survey, type SurveyContext } from '../scans/survey.js';

/** The surveys of one layout. Equal jobs share one, whichever classes of request they come from. */
export class Surveys {
  private readonly known = new Map<string, Survey>();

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

  compile(job: Job): Check {
    return this.context.compiler.check(job, this.context.hosts.table);
  }
}
