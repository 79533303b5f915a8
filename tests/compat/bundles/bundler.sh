# shellcheck shell=bash
publish() {
  put pad/lib/pad.rb <<<'puts "a made-up gem"'
  put pad/pad.gemspec <<'END'
Gem::Specification.new("pad", "1.0.0") { |gem| gem.summary = gem.author = "test"; gem.files = ["lib/pad.rb"] }
END
  (cd "$SERVED/pad" && gem build --silent pad.gemspec)
  serve https://rubygems.org/gems/pad-1.0.0.gem <"$SERVED/pad/pad-1.0.0.gem"
  printf -- '---\n1.0.0 |checksum:%s\n' "$(digest sha256 "$SERVED/pad/pad-1.0.0.gem")" >"$SERVED/info"
  serve https://index.rubygems.org/info/pad <"$SERVED/info"
  printf -- '---\npad 1.0.0 %s\n' "$(digest md5 "$SERVED/info")" | serve https://index.rubygems.org/versions
  serve https://index.rubygems.org/ </dev/null
  ruby -rzlib -e 'print Zlib.deflate(Marshal.dump(Gem::Specification.load(ARGV[0])))' "$SERVED/pad/pad.gemspec" |
    serve https://index.rubygems.org/quick/Marshal.4.8/pad-1.0.0.gemspec.rz
  printf 'source "https://rubygems.org"\ngem "pad"\n' >Gemfile
}

first_run() {
  bundle config set --global path ~/.bundle/gems
  bundle install
  shows 'a made-up gem' bundle exec ruby -e 'require "pad"'
  gem install --user-install --no-document pad
}
