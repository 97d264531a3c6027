// A line chart of rate against fleet size. It paints no background, and its colours read on white and on black.
const [WIDTH, HEIGHT] = [760, 400];
const PLOT = { left: 72, right: WIDTH - 96, top: 76, bottom: HEIGHT - 56 };
const INK = '#767d86';
const LINES = [
  { colour: '#2f81f7', dash: 'none' },
  { colour: '#d9730d', dash: '8 4' },
  { colour: '#1f9d6b', dash: '2 4' },
];
const LABEL_HEIGHT = 17;
const TITLE = 'Placements a second, by fleet size';

const round = (value) => Math.round(value * 10) / 10;
const number = (value) => value.toLocaleString('en-US');
const text = (x, y, content, more = '') => `<text x="${round(x)}" y="${round(y)}" ${more}>${content}</text>`;

/** Rows are `{case, hosts, per_s}`, and those of one case rise in `hosts`. */
export function rateChart(rows, subtitle) {
  const exponents = rows.map(({ hosts }) => Math.log10(hosts));
  const least = Math.floor(Math.min(...exponents));
  const most = Math.max(least + 1, Math.ceil(Math.max(...exponents)));
  const x = (hosts) => PLOT.left + ((Math.log10(hosts) - least) / (most - least)) * (PLOT.right - PLOT.left);

  const rates = rateTicks(Math.max(...rows.map((row) => row.per_s)));
  const y = (rate) => PLOT.bottom - (rate / rates.at(-1)) * (PLOT.bottom - PLOT.top);

  const series = [...new Set(rows.map((row) => row.case))].map((name, at) => ({
    name,
    ...LINES[at],
    points: rows.filter((row) => row.case === name).map((row) => [round(x(row.hosts)), round(y(row.per_s))]),
  }));
  const sizes = Array.from({ length: most - least + 1 }, (_, i) => 10 ** (least + i));
  const rule = (path) => `<path d="${path}" stroke="${INK}" stroke-opacity="0.3"/>`;

  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${HEIGHT}" viewBox="0 0 ${WIDTH} ${HEIGHT}"` +
      ` role="img" font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="${INK}">`,
    `<title>${TITLE}</title>`,
    text(12, 26, TITLE, 'font-size="17" font-weight="600"'),
    text(12, 47, subtitle),
    ...rates.flatMap((rate) => [
      rule(`M${PLOT.left} ${round(y(rate))}H${PLOT.right}`),
      text(PLOT.left - 10, y(rate) + 4, number(rate), 'text-anchor="end"'),
    ]),
    ...sizes.flatMap((hosts) => [
      rule(`M${round(x(hosts))} ${PLOT.top}V${PLOT.bottom + 5}`),
      text(x(hosts), PLOT.bottom + 21, number(hosts), 'text-anchor="middle"'),
    ]),
    text((PLOT.left + PLOT.right) / 2, HEIGHT - 12, 'hosts (log scale)', 'text-anchor="middle"'),
    ...series.flatMap(({ colour, dash, points }) => [
      `<polyline points="${points.join(' ')}" fill="none" stroke="${colour}" stroke-width="2.5" stroke-dasharray="${dash}"/>`,
      ...points.map(([cx, cy]) => `<circle cx="${cx}" cy="${cy}" r="3.5" fill="${colour}"/>`),
    ]),
    ...endLabels(series),
    '</svg>\n',
  ].join('\n');
}

/** Round numbers from 0 to the first at or above `highest`, in at most six steps. */
function rateTicks(highest) {
  const magnitude = 10 ** Math.floor(Math.log10(highest / 6));
  const step = [1, 2, 5, 10].map((factor) => factor * magnitude).find((each) => each * 6 >= highest);
  return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, i) => i * step);
}

/** Each name beside its line's end, pushed up where it would cover the one below. */
function endLabels(series) {
  let ceiling = Infinity;
  return series
    .toSorted((a, b) => b.points.at(-1)[1] - a.points.at(-1)[1])
    .map(({ name, colour, points }) => {
      const [x, y] = points.at(-1);
      ceiling = Math.min(y + 4, ceiling - LABEL_HEIGHT);
      return text(x + 12, ceiling, name, `fill="${colour}" font-size="14" font-weight="600"`);
    });
}
