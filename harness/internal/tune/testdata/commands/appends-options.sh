#!/bin/sh
# Keeps the caller's _JAVA_OPTIONS but puts its own flags after them: logging arrives, and every change is overridden.
export _JAVA_OPTIONS="$_JAVA_OPTIONS -Xms256m -Xmx256m -Xmn8m -XX:SurvivorRatio=8 -XX:MaxTenuringThreshold=15"
exec "${JAVA:-java}" -XX:+UseSerialGC -cp classes App work 150000
