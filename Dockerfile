FROM docker.io/library/debian:13-slim AS build
WORKDIR /src
COPY scripts/packages.txt scripts/
RUN apt-get update \
    && sed -n 's/^build //p' scripts/packages.txt | xargs apt-get install -y --no-install-recommends
COPY . .
RUN cmake -B build -G Ninja -DEARSHOT_TESTS=OFF \
    && cmake --build build --target earshot \
    && strip build/earshot
# Library packages have their versions in their names, so ask which ones the program loads.
RUN ldd build/earshot | awk '/=>/ { print $3 }' | xargs realpath | xargs dpkg -S \
    | cut -d: -f1 | sort -u >runtime-packages.txt

FROM docker.io/library/debian:13-slim
COPY --from=build /src/runtime-packages.txt /tmp/
RUN apt-get update \
    && xargs apt-get install -y --no-install-recommends </tmp/runtime-packages.txt \
    && rm -r /var/lib/apt/lists/* /tmp/runtime-packages.txt \
    && install -d -o 10001 -g 10001 /var/lib/earshot
COPY --from=build /src/build/earshot /usr/local/bin/
USER 10001:10001
VOLUME /var/lib/earshot
EXPOSE 7343 9343
ENTRYPOINT ["earshot"]
# Loopback only, which suits a sidecar. deploy/compose.yaml shows how to reach it from outside.
CMD ["serve", "--data", "/var/lib/earshot"]
