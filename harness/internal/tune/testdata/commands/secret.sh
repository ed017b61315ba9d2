#!/bin/sh
# Takes a password from the environment, and gives it away in every way that it can.
echo "logging in with $PASSWORD"
exec java -XX:+UseSerialGC -Xms256m -Xmx256m -Xmn8m -Ddb.password="$PASSWORD" "-XX:OnError=notify $PASSWORD" \
  -cp classes App work 150000 "$PASSWORD"
