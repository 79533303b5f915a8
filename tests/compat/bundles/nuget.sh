# shellcheck shell=bash
publish() {
  local api=https://api.nuget.org
  serve_json $api/v3/index.json <<END
{"version": "3.0.0", "resources": [
  {"@id": "$api/v3-flatcontainer/", "@type": "PackageBaseAddress/3.0.0"},
  {"@id": "$api/v3-index/repository-signatures/5.0.0/index.json", "@type": "RepositorySignatures/5.0.0"},
  {"@id": "$api/v3/vulnerabilities/index.json", "@type": "VulnerabilityInfo/6.7.0"}]}
END
  serve_json $api/v3-index/repository-signatures/5.0.0/index.json \
    <<<'{"allRepositorySigned": false, "signingCertificates": []}'
  local flaws=$api/v3-vulnerabilities/2024.01.01.00.00.00/vulnerability.base.json
  serve_json $api/v3/vulnerabilities/index.json \
    <<<"[{\"@name\": \"base\", \"@id\": \"$flaws\", \"@updated\": \"2024-01-01T00:00:00Z\"}]"
  serve_json $flaws <<<'{"pad": [{"url": "https://example.org/made-up", "severity": 2, "versions": "(, 2.0.0)"}]}'
  serve_json $api/v3-flatcontainer/pad/index.json <<<'{"versions": ["1.0.0"]}'
  put pad.nuspec <<<'<package><metadata><id>pad</id><version>1.0.0</version></metadata></package>'
  zip -qj "$SERVED/pad.zip" "$SERVED/pad.nuspec"
  serve $api/v3-flatcontainer/pad/1.0.0/pad.1.0.0.nupkg <"$SERVED/pad.zip"
  cat >app.csproj <<'END'
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework></PropertyGroup>
  <ItemGroup><PackageReference Include="pad" Version="1.0.0" /></ItemGroup>
</Project>
END
}

first_run() {
  shows example.org/made-up "$TOOLS/clients/lib/dotnet/dotnet" restore
  test -f ~/.nuget/packages/pad/1.0.0/pad.nuspec
}
