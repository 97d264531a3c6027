import { createContext, Script } from 'node:vm';
import { GuardTimeout, type Guard } from '../scheduler/feasibility/jobs.js';

/** A script's timeout is the one way to stop synchronous code without losing its thread. */
export function timeoutGuard(timeoutMs: number): Guard {
  const script = new Script('run()');
  let context: { run?: () => unknown } | undefined;
  return <T>(run: () => T): T => {
    context ??= createContext({});
    context.run = run;
    try {
      return script.runInContext(context, { timeout: timeoutMs }) as T;
    } catch (error) {
      const timedOut = (error as NodeJS.ErrnoException | undefined)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
      throw timedOut ? new GuardTimeout(`did not answer within ${timeoutMs} ms`) : error;
    }
  };
}
