# shellcheck shell=bash
# pom GROUP NAME
pom() {
  echo "<project><modelVersion>4.0.0</modelVersion><groupId>$1</groupId><artifactId>$2</artifactId>" \
    "<version>1</version><packaging>pom</packaging></project>"
}

publish() {
  local home version
  home=$(echo "$TOOLS"/clients/share/gradle-*)
  version=${home##*-}
  local release=v$version/gradle-$version-bin.zip
  redirect "https://services.gradle.org/distributions/gradle-$version-bin.zip" \
    "https://github.com/gradle/gradle-distributions/releases/download/$release"
  (cd "$home/.." && zip -qr0 - "gradle-$version") | github_release gradle/gradle-distributions 696192900 "$release"
  echo "rootProject.name = 'app'" >settings.gradle
  GRADLE_USER_HOME=$SERVED/gradle "$home/bin/gradle" --no-daemon --offline --quiet wrapper --no-validate-url

  local marker=org/example/tiny/org.example.tiny.gradle.plugin/1/org.example.tiny.gradle.plugin-1.pom
  local stored=https://plugins-artifacts.gradle.org/org.example.tiny/0a1b/marker.pom
  redirect https://plugins.gradle.org/m2/$marker $stored
  pom org.example.tiny org.example.tiny.gradle.plugin | serve $stored
  reply https://dl.google.com/dl/android/maven2/org/example/pad/1/pad-1.pom '{"status": 404}'
  pom org.example pad | serve https://repo.maven.apache.org/maven2/org/example/pad/1/pad-1.pom
  cat >build.gradle <<'END'
buildscript { dependencies { classpath 'org.example.tiny:org.example.tiny.gradle.plugin:1' }
              repositories { gradlePluginPortal() } }
repositories { google(); mavenCentral() }
configurations { needed }
dependencies { needed 'org.example:pad:1' }
configurations.needed.resolve()
END
}

first_run() { ./gradlew --no-daemon help; }
