# From the project's root: npm pack && docker build -f deploy/Dockerfile -t meshdx:0.1.0 .
FROM node:20-slim
ADD meshdx-*.tgz /opt/
ENTRYPOINT ["node", "/opt/package/bin/meshdx.js"]
