// The ranking kernel. This folder is AssemblyScript, which build.js compiles to WebAssembly; ../kernel.ts has its types.
export { summarise, put, putBit, gather, shapeTree } from './tree';
export { lowOfTerm, placeTerms, rangeOfTerm, setTerm, TERM_BYTES } from './terms';
export { placeReference, rewriteReference } from './reference';
export { placeUsage, putUsage } from './usage';
export { candidateAt, HINT_BYTES, placeCandidates, setNeed } from './candidates';
export { measure } from './extremes';
export { ESTIMATE_BYTES, findBest, isTied, listTied, placeSearch, weightAt } from './search';
export { keepMatching } from './words';
