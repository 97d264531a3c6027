const MOST_NAMED = 3;

/** Collects warnings, and says each once: a thousand hosts that lack one thing make one line. */
export class Warnings {
  private readonly subjects = new Map<string, Set<string>>();

  /** `subject` is a file, a host or a guest. */
  add(subject: string, message: string): void {
    this.subjects.set(message, (this.subjects.get(message) ?? new Set<string>()).add(subject));
  }

  lines(): string[] {
    return Array.from(this.subjects, ([message, subjects]) => {
      const more = subjects.size > MOST_NAMED ? ` and ${subjects.size - MOST_NAMED} more` : '';
      return `${[...subjects].slice(0, MOST_NAMED).join(', ')}${more}: ${message}`;
    });
  }
}

/** Notes a warning about a subject that the caller knows. */
export type Warn = (message: string) => void;
