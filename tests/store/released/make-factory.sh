#!/bin/sh
# Made factory.tar.xz, with the `rasura` of commit e3f82a2 on the path. Its keys guard nothing.
set -e
for home in operator factory; do
    rasura init --home $home
    rasura key export $home.key --home $home
done
export RASURA_HOME=factory
for name in shipped waiting; do
    rasura emu create $name --board virt-m0 --seed 1
    rasura enroll $name --port emu:$name --board virt-m0 --operator-key operator.key
done
rasura factory export batch.json shipped
sample=$(rasura board show virt-m0 --json | python -c 'import json; print(json.loads(input())["sample_image"])')
rasura release add 1.0 "$sample" --board virt-m0 --home operator
mv factory/emulators operator/
rm -rf factory/ports
tar --owner 0 --group 0 -cJf factory.tar.xz operator factory *.key batch.json
