set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2")
# Most compile time goes to library headers, so a unity build reads them once for each folder.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# A newer compiler's new warning must not stop someone who only wants the programs.
if(CORDON_TESTS OR CORDON_FUZZ)
  add_compile_options(-Werror)
endif()
add_compile_options(-fPIE -fstack-protector-strong -fstack-clash-protection -ffunction-sections -fdata-sections)
# The second hides every call that OpenSSL has deprecated.
add_compile_definitions(_GLIBCXX_ASSERTIONS OPENSSL_NO_DEPRECATED)
add_link_options(-pie LINKER:-z,relro,-z,now,--gc-sections,--as-needed)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 and 13 raise these inside correct uses of std::string and std::optional once they optimise.
  add_compile_options("$<$<CONFIG:Release>:-Wno-restrict;-Wno-maybe-uninitialized;-Wno-stringop-overread>")
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    # It fires on any function that returns a reference and takes a temporary, related or not.
    add_compile_options(-Wno-dangling-reference)
  endif()
endif()

if(CORDON_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  # These programs are large, and lld links them several times faster than the default linker.
  add_link_options(-fsanitize=address,undefined -fuse-ld=lld)
endif()
if(CORDON_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
