from threadkeeper.runtimes import conformance, registry
from threadkeeper.runtimes.protocol import StatusLineModule


def test_every_registered_module_is_type_checked():
    assert (tuple(conformance.ADAPTERS), tuple(conformance.EDITORS)) == (registry.RUNTIME_NAMES, registry.EDITOR_NAMES)
    for runtime, adapter in conformance.ADAPTERS.items():
        for name, module in adapter._asdict().items():
            assert getattr(registry, f"load_{name}_module")(runtime) is module
        has_status_line = isinstance(adapter.installation, StatusLineModule)
        assert has_status_line == (adapter.installation in conformance.STATUS_LINE_MODULES)
