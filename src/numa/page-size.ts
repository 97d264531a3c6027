import { contradiction, type Setting, type Settings } from './settings.js';

/** In KiB, or a word for a choice among the node's sizes. */
export type PageSize = number | 'small' | 'large' | 'any';

const WITH_UNIT = /^(\d+(?:\.\d+)?)([KMGT])i?B$/;

export function readPageSize(settings: Settings): PageSize | undefined {
  const [flavor, image] = settings.both('hw:mem_page_size');
  const ofFlavor = flavor && parse(flavor);
  if (!image) return ofFlavor;
  if (ofFlavor === 'large' || ofFlavor === 'any') return parse(image);
  throw flavor
    ? contradiction(image, flavor)
    : image.invalid('needs a flavor whose page size is large or any');
}

function parse(setting: Setting): PageSize {
  const { text } = setting;
  if (text === 'small' || text === 'large' || text === 'any') return text;
  const [, number, unit] = WITH_UNIT.exec(/^\d+$/.test(text) ? `${text}KB` : text) ?? [];
  const sizeKb = Number(number) * 1024 ** 'KMGT'.indexOf(unit ?? '');
  if (Number.isSafeInteger(sizeKb) && sizeKb > 0) return sizeKb;
  throw setting.invalid('must be small, large, any, a number of KiB, or a size such as 2MB or 1GB');
}
