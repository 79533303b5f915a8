// The file is SQLite's, with one table of two rows. It is written here because loading SQLite would slow every start.
#include "proxy/net/nss_database.hpp"

#include <openssl/evp.h>
#include <array>
#include <map>
#include <vector>
#include "base/openssl.hpp"

namespace cordon::proxy {
namespace {

constexpr std::size_t page_size = 2048;

std::string big_endian(std::size_t number, int bytes) {
    std::string text;
    while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
    return text;
}

// Nothing here is longer than a page, so two bytes are enough.
std::string varint(std::size_t number) {
    return number < 0x80 ? big_endian(number, 1) : big_endian(0x8000 | (number >> 7) << 8 | (number & 0x7f), 2);
}

struct SqlValue {
    std::size_t type = 0;  // as SQLite numbers them; this is NULL
    std::string bytes;

    static SqlValue small(std::size_t number) { return {1, big_endian(number, 1)}; }
    static SqlValue blob(const std::string& bytes) { return {12 + 2 * bytes.size(), bytes}; }
    static SqlValue text(const std::string& bytes) { return {13 + 2 * bytes.size(), bytes}; }
};

// A table that fits on one page, of which the first `taken` bytes are left out.
std::string table_page(const std::vector<std::vector<SqlValue>>& rows, std::size_t taken) {
    std::string places;
    std::string cells;
    for (const std::vector<SqlValue>& row : rows) {
        std::string types;
        std::string values;
        for (const auto& [type, bytes] : row) {
            types += varint(type);
            values += bytes;
        }
        const std::string record = varint(types.size() + 1) + types + values;
        cells.insert(0, varint(record.size()) + varint(places.size() / 2 + 1) + record);
        places += big_endian(page_size - cells.size(), 2);
    }
    constexpr char leaf_of_a_table = 13;
    std::string page =
        leaf_of_a_table + big_endian(rows.size(), 4) + big_endian(page_size - cells.size(), 2) + '\0' + places;
    page.resize(page_size - taken - cells.size());
    return page + cells;
}

std::string file_header() {
    std::string header = std::string("SQLite format 3") + '\0' + big_endian(page_size, 2);
    // The versions for writing and reading, no reserved bytes, and three fixed fractions.
    header += big_endian(0x0101'0040'2020, 6);
    // Changes, pages, two for free pages, the schema's version and format, two unused, and UTF-8.
    for (const std::size_t field : {0, 2, 0, 0, 1, 4, 0, 0, 1}) header += big_endian(field, 4);
    header.resize(100);
    return header;
}

template <typename Object>
std::string der_of(const Object* object, int (*encode)(const Object*, unsigned char**)) {
    std::string bytes(static_cast<std::size_t>(encode(object, nullptr)), '\0');
    auto* end = reinterpret_cast<unsigned char*>(bytes.data());
    must(encode(object, &end) > 0);
    return bytes;
}

}  // namespace

std::string as_nss_database(X509* authority) {
    const std::string name = der_of(X509_get_subject_name(authority), i2d_X509_NAME);
    const std::string serial = der_of(X509_get0_serialNumber(authority), i2d_ASN1_INTEGER);
    std::array<unsigned char, 20> digest{};
    must(X509_digest(authority, EVP_sha1(), digest.data(), nullptr));

    // A column is named for an attribute of PKCS #11, in hexadecimal. NSS adds those that it misses.
    using Object = std::map<std::string, std::string>;
    const Object common{
        {"a1", "\1"}, {"a2", big_endian(0, 1)}, {"a81", name}, {"a82", serial}};  // stored, public, issuer
    const Object certificate{{"a0", big_endian(1, 4)},  {"a3", "cordon"}, {"a11", der_of(authority, i2d_X509)},
                             {"a80", big_endian(0, 4)}, {"a101", name},   {"a102", "cordon"}};
    const Object trust{
        {"a0", big_endian(0xce534353, 4)},        {"ace5363b4", std::string(digest.begin(), digest.end())},
        {"ace536358", big_endian(0xce534352, 4)},  // it may vouch for servers
        {"ace536359", big_endian(0xce534353, 4)},  // and not for clients, code or mail
        {"ace53635a", big_endian(0xce534353, 4)}, {"ace53635b", big_endian(0xce534353, 4)},
        {"ace536360", big_endian(0, 1)}};
    Object all = common;
    for (const Object& object : {certificate, trust}) all.insert(object.begin(), object.end());

    std::string table = "CREATE TABLE nssPublic (id";
    for (const auto& [column, value] : all) table += ", " + column;
    std::vector<std::vector<SqlValue>> rows;
    for (Object object : {certificate, trust}) {
        object.insert(common.begin(), common.end());
        std::vector<SqlValue> row{SqlValue::small(rows.size() + 1)};
        for (const auto& [column, value] : all)
            row.push_back(object.contains(column) ? SqlValue::blob(object[column]) : SqlValue());
        rows.push_back(std::move(row));
    }
    const std::string header = file_header();
    const std::vector schema{SqlValue::text("table"), SqlValue::text("nssPublic"), SqlValue::text("nssPublic"),
                             SqlValue::small(2), SqlValue::text(table + ")")};
    return header + table_page({schema}, header.size()) + table_page(rows, 0);
}

}  // namespace cordon::proxy
