// The syntax of names and labels that the API server accepts.
const DNS_LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const SUBDOMAIN = new RegExp(`^${DNS_LABEL}(\\.${DNS_LABEL})*$`);
const WORD = /^[a-z0-9]([-\w.]{0,61}[a-z0-9])?$/i;

export function isObjectName(text: string): boolean {
  return text.length <= 253 && SUBDOMAIN.test(text);
}

export function isLabelKey(text: string): boolean {
  const slash = text.indexOf('/');
  return WORD.test(text.slice(slash + 1)) && (slash < 0 || isObjectName(text.slice(0, slash)));
}

export function isLabelValue(text: string): boolean {
  return text === '' || WORD.test(text);
}
