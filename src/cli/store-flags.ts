import { postgresName } from '../store/location.js';

/** It does not throw commander's own error, since commander would print the value, password and all. */
export function postgresUrl(text: string): string {
  postgresName(text);
  return text;
}
