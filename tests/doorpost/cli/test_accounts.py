def test_users_and_keys_each_keep_to_their_own_kind(host):
    host("users", "add", "bob", "--role", "admin")
    host("keys", "add", "payroll")
    assert "name of a user" in host("keys", "revoke", "Bob", status=1).stderr
    assert "name of a key" in host("users", "remove", "payroll", status=1).stderr
    assert [row["name"] for row in host.json("users", "list", "--json")] == ["bob", "payroll"]
    host("users", "remove", "Bob")
    assert [row["name"] for row in host.json("users", "list", "--json")] == ["payroll"]


def test_a_limit_is_lifted_only_by_saying_so(host):
    host("keys", "add", "payroll", "--department", "Sales")
    assert "--everyone" in host("keys", "limit", "payroll", status=2).stderr
    assert host.json("keys", "list", "--json")[0]["departments"] == ["Sales"]
    assert "access to everyone" in host("keys", "limit", "payroll", "--everyone").stderr
