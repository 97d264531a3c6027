// Keeps tokens and database passwords out of what is printed, whoever wrote the text.

const TOKEN = /blt_[\da-f]{8,}/g;

/**
 * From the colon before a URL's password to its last @, or from `password=` to the end. It takes in that
 * punctuation, or a password such as "billet" would be known by the holes that it leaves.
 */
const PASSWORD = /(?<=:\/+[^:/]*):(?=.+@)(?:.*password\s*=.*|.+@)|password\s*=.+/is;

/** A password may hold any character, so it is looked for as the `given` arguments have it, not by its shape. */
export function secretHider(given: readonly string[]): (text: string) => string {
  const stands = new Map<string, string>();
  for (const secret of given.flatMap((argument) => PASSWORD.exec(argument)?.[0] ?? [])) {
    const stand = secret.replace(/^(:|password\s*=).*?(@?)$/is, '$1***$2');
    const inJson = JSON.stringify(secret).slice(1, -1);
    stands.set(secret, stand).set(inJson, stand);
  }
  return (text) => {
    for (const [secret, stand] of stands) text = text.replaceAll(secret, stand);
    return text.replace(TOKEN, 'blt_***');
  };
}
