export function postgresUrl(text: string): string {
  return text;
}
