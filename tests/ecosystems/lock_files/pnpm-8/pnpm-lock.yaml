lockfileVersion: '6.0'

settings:
  autoInstallPeers: true
  excludeLinksFromLockfile: false

importers:

  .:
    dependencies:
      '@bog/moss':
        specifier: 3.0.0-rc.1
        version: 3.0.0-rc.1
      core:
        specifier: workspace:*
        version: link:packages/core
      fern:
        specifier: http://127.0.0.1:48173/elsewhere/fern.tgz
        version: '@127.0.0.1+48173/elsewhere/fern.tgz'
      grass:
        specifier: npm:sedge@^3.0.0
        version: /sedge@3.0.0
      kelp:
        specifier: ^1.0.0
        version: 1.10.0(@bog/moss@3.0.0-rc.1)
    devDependencies:
      under_score:
        specifier: '1'
        version: 1.0.0

  packages/core:
    dependencies:
      reed:
        specifier: ^1.0.0
        version: 1.0.0

packages:

  /@bog/moss@3.0.0-rc.1:
    resolution: {integrity: sha512-em7p+p6eHGvUt2lU2cW1ouSyC83bqHildMzIfLOEp2Q8vVjubdHfK1Q1O6PwdJ8IvRTALsD2zWxgUkvL+6nzGQ==}
    dev: false

  /kelp@1.10.0(@bog/moss@3.0.0-rc.1):
    resolution: {integrity: sha512-WFVmDmxjUFdBVr4piuLKMt4JsUn8F1Bv0c0ej5s55YIZYXagX8aLielACoGUATrHjqgVXRJb5F1T6At0iI0r6A==}
    peerDependencies:
      '@bog/moss': '*'
    dependencies:
      '@bog/moss': 3.0.0-rc.1
      reed: 2.0.0
    dev: false

  /reed@1.0.0:
    resolution: {integrity: sha512-vCkbwc1esaCLWk6nWZmWJT50Q7huzSNNuM0toMe2TZUZ2LS76fF7ul0GrxM3DgWnOdhyBMsYgXyFQzk1cMf29Q==}
    dev: false

  /reed@2.0.0:
    resolution: {integrity: sha512-zeUo7ytBJ6ud92p4F6GIojVzgTPck0IcwxDSzES+RTGg/5IxRl+7XDxRKTclC6yV/3pIDx73Iqg8K/r0wEeDwg==}
    dev: false

  /sedge@3.0.0:
    resolution: {integrity: sha512-ebGOXws78LvhaauVrFGZKJw534N6LnSWGu5nDq+7PabZCSCdzb/aTizSz5fOfU3Z2UtpOZQR8iHrH+um6DlhjQ==}
    dev: false

  /under_score@1.0.0:
    resolution: {integrity: sha512-rfrJxc3BxRl8GLKvT6kdNo25ZfEo4Zs69dI+xbtEMzTpy+t5baZKoujk5M5Wmgo9RrfTOk5XhSHqsca0R/yUwg==}
    dev: true

  '@127.0.0.1+48173/elsewhere/fern.tgz':
    resolution: {tarball: http://127.0.0.1:48173/elsewhere/fern.tgz}
    name: fern
    version: 0.1.0
    dev: false
