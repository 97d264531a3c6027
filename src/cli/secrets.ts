// Keeps tokens and database passwords out of what is printed, whoever wrote the text.

const TOKEN = /blt_[\da-f]{8,}/g;

/** Each takes in the password's punctuation, or one such as "billet" would be known by the holes it leaves. */
const PASSWORDS = [
  { pattern: /password=[^&]+/gi, stand: 'password=***' },
  { pattern: /(?<=:\/\/[^:/]*):.+@/gs, stand: ':***@' },
];

/** A password may hold any character, so it is looked for as the `given` arguments have it, not by its shape. */
export function secretHider(given: readonly string[]): (text: string) => string {
  const stands = new Map<string, string>();
  for (const { pattern, stand } of PASSWORDS) {
    for (const secret of given.flatMap((argument) => argument.match(pattern) ?? [])) {
      const inJson = JSON.stringify(secret).slice(1, -1);
      stands.set(secret, stand).set(inJson, stand);
    }
  }
  return (text) => {
    for (const [secret, stand] of stands) text = text.replaceAll(secret, stand);
    return text.replace(TOKEN, 'blt_***');
  };
}
