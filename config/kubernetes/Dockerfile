# The context is a folder with the file that `npm pack` makes.
FROM node:24-bookworm-slim
COPY billet-*.tgz /tmp/billet.tgz
RUN npm install --global /tmp/billet.tgz && npm cache clean --force
USER 1000
ENTRYPOINT ["billet"]
