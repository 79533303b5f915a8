# shellcheck shell=bash
publish() {
  local archive=https://api.github.com/repos/acme/pad/zipball/0a1b2c
  serve_json https://repo.packagist.org/packages.json <<'END'
{"packages": [], "metadata-url": "https://repo.packagist.org/p2/%package%.json",
 "notify-batch": "https://packagist.org/downloads/",
 "security-advisories": {"metadata": false, "query-all": true,
                         "api-url": "https://packagist.org/api/security-advisories/"}}
END
  serve_json https://repo.packagist.org/p2/acme/pad.json <<END
{"packages": {"acme/pad": [{"name": "acme/pad", "version": "1.0.0",
  "dist": {"type": "zip", "url": "$archive", "reference": "0a1b2c"}}]}}
END
  # No flaw, since newer versions would not install a package that has one.
  serve_json https://packagist.org/api/security-advisories/ <<<'{"advisories": {"acme/pad": []}}'
  redirect $archive https://codeload.github.com/acme/pad/legacy.zip/0a1b2c
  put acme-pad/pad.php <<<'a made-up package'
  (cd "$SERVED" && zip -qr - acme-pad) | serve https://codeload.github.com/acme/pad/legacy.zip/0a1b2c
  echo '{"require": {"acme/pad": "1.0.0"}}' >composer.json
}

first_run() {
  composer install --no-interaction
  grep 'a made-up package' vendor/acme/pad/pad.php
  composer audit
}
