import type { InlineImage } from '../model/fleet.js';
import { own } from '../model/values.js';
import type { CycleWeigher } from './weigher.js';

/** Counts, over a host's guests, the image properties that they share with this one. */
export const imageProperties: CycleWeigher = {
  name: 'ImagePropertiesWeigher',
  of: 'cycle',
  multiplier: 'image_props_weight_multiplier',
  scale: 'range',
  compile({ state: { ledger }, guest, policy: { image_props_weight_setting: weights } }) {
    const isWeighted = Object.keys(weights).length > 0;
    const wanted = Object.entries(guest.spec.image?.properties ?? {})
      .map(([key, value]) => ({ key, value, weight: isWeighted ? (own(weights, key) ?? 0) : 1 }))
      .filter(({ weight }) => weight !== 0);
    if (wanted.length === 0) return undefined;

    const known = new Map<InlineImage | undefined, number>();
    const likeness = (image: InlineImage | undefined) => {
      if (!known.has(image)) {
        const shared = wanted.filter(({ key, value }) => own(image?.properties, key) === value);
        known.set(
          image,
          shared.reduce((sum, { weight }) => sum + weight, 0),
        );
      }
      return known.get(image)!;
    };
    const raw = (row: number) => ledger.imagesOn(row).reduce((sum, image) => sum + likeness(image), 0);
    return { weigher: imageProperties, raw, reads: 'usage' };
  },
};
